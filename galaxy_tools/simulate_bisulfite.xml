<tool id="methloom_simulate_bisulfite" name="methloom simulate bisulfite" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>per-CpG counts of two groups with known differences</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements">
        <expand macro="simulate_bisulfite_packages"/>
    </expand>
    <expand macro="run" analysis="simulate bisulfite"/>
    <inputs>
        <expand macro="simulate_bisulfite_settings"/>
    </inputs>
    <outputs>
        <data name="truth" format="bed" from_work_dir="results/truth.bed" label="True regions: ${tool.name}"/>
        <data name="sheet" format="csv" from_work_dir="results/samples.csv" label="Sample sheet: ${tool.name}"/>
        <expand macro="simulated_calls" suffix="cov\.gz"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="controls" value="2"/>
            <section name="advanced">
                <param name="cpgs" value="1000"/>
                <param name="dmrs" value="8"/>
                <param name="blocks" value="0"/>
            </section>
            <output name="truth" ftype="bed">
                <assert_contents>
                    <has_line_matching expression="chr1\t\d+\t\d+.*"/>
                </assert_contents>
            </output>
            <output_collection name="calls" type="list" count="5"/>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Simulates bisulfite sequencing of two groups. Use it to try **methloom dmr** without data of your own.

**Outputs**

Give the **methylation calls** to **methloom dmr**, and type ``control`` as the control group. Then
compare its regions with the **true regions**.
    ]]></help>
    <expand macro="cite_dmr"/>
</tool>

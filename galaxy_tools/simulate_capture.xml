<tool id="methloom_simulate_capture" name="methloom simulate capture" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>MBD-seq counts with known differences</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements">
        <expand macro="simulate_capture_packages"/>
    </expand>
    <expand macro="run" analysis="simulate capture"/>
    <inputs>
        <expand macro="simulate_capture_settings"/>
    </inputs>
    <outputs>
        <data name="truth" format="bed" from_work_dir="results/truth.bed" label="True regions: ${tool.name}"/>
        <data name="sheet" format="csv" from_work_dir="results/samples.csv" label="Sample sheet: ${tool.name}"/>
        <data name="counts" format="tabular.gz" from_work_dir="results/counts.tsv.gz" label="Counts: ${tool.name}"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="controls" value="2"/>
            <param name="cases" value="3"/>
            <section name="advanced">
                <param name="bins" value="2000"/>
            </section>
            <output name="sheet" ftype="csv">
                <assert_contents>
                    <has_n_lines n="6"/>
                    <has_line line="case_3,case"/>
                </assert_contents>
            </output>
            <assert_stdout>
                <has_text text="5 samples of 2,000 bins"/>
            </assert_stdout>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Simulates MBD-seq counts of two groups from the model of BIMMER (Mao et al. 2014). Use it to try
**methloom dmr** without data of your own.

**Outputs**

In **methloom dmr**, choose *A table of counts and a sample sheet*, give it the **counts** and the
**sample sheet**, and type ``control`` as the control group. Then compare its regions with the
**true regions**.
    ]]></help>
    <expand macro="cite_dmr"/>
</tool>

<tool id="methloom_simulate_cells" name="methloom simulate cells" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>sparse single cells with a known tree</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements">
        <expand macro="simulate_cells_packages"/>
    </expand>
    <expand macro="run" analysis="simulate cells"/>
    <inputs>
        <expand macro="simulate_cells_settings"/>
    </inputs>
    <outputs>
        <data name="true_clones" format="tabular" from_work_dir="results/true_clones.tsv" label="True clones: ${tool.name}"/>
        <data name="true_tree" format="newick" from_work_dir="results/true_tree.nwk" label="True tree: ${tool.name}"/>
        <data name="sheet" format="csv" from_work_dir="results/samples.csv" label="Sample sheet: ${tool.name}"/>
        <expand macro="simulated_calls" suffix="cov\.gz" directory="results/cells"/>
    </outputs>
    <tests>
        <test expect_num_outputs="4">
            <param name="cells" value="6"/>
            <param name="clones" value="2"/>
            <section name="advanced">
                <param name="cpgs" value="5000"/>
            </section>
            <output name="true_clones" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="7"/>
                </assert_contents>
            </output>
            <output_collection name="calls" type="list" count="6"/>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Simulates bisulfite sequencing of single cells that descend from a few clones. Use it to try
**methloom tree** without data of your own.

**Outputs**

Give the **methylation calls** to **methloom tree**. Then compare its results with the **true tree**
and the **true clones**.
    ]]></help>
    <expand macro="cite_lineage"/>
</tool>
